# `lockers` with 47 other objects, which a memory trained on `lockers` has never seen.
format_version: 1
name: other_objects
layout: message
wording:
  state: "{subject}'s locker holds a {value}."
  question: "What does {subject}'s locker hold?"
  answer: "{subject}'s locker holds a"
attributes:
  - name: locker
    values: [
      book, chair, shoe, phone, laptop, ring, watch, scarf, cup, plate, ball, stamp,
      ticket, letter, magnet, needle, razor, saddle, sword, tent, wheel, wrench, crown, feather,
      flag, kitten, medal, mask, net, pipe, puzzle, ruler, shell, shirt, sock, suitcase,
      tomato, toy, tray, potato, cake, sandwich, battery, cable, calendar, cushion, diamond,
    ]
