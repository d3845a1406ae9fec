# The bench's train split. It shares no person, value or sentence with the test split.
# Every value is one word. Its people are in training_names.txt.
format_version: 1
name: training
layout: message
wording:
  state:
    - "{subject} has chosen {value} as the {attribute}."
    - "For {subject}, the {attribute} is {value}."
    - "{subject} asked for {value} as the {attribute}."
    - "The {attribute} noted for {subject}: {value}."
  update:
    - "{subject} has switched the {attribute} to {value}."
    - "Actually, make the {attribute} {value} for {subject}."
    - "{subject} would rather have {value} as the {attribute}."
    - "Update for {subject}: the {attribute} is {value} from today."
    - "For {subject}, the {attribute} is {value} instead."
  question:
    - "Which {attribute} does {subject} want at this point?"
    - "Tell me the {attribute} that stands for {subject}."
    - "As things are, which {attribute} is {subject} down for?"
  answer: "For {subject}, the {attribute} is"
  topic: ["A word about {subject}.", "Moving on to {subject}."]
  pronoun: ["They have switched the {attribute} to {value}.", "They want {value} as the {attribute} instead."]
  remembered:
    - "{subject} used to want {value} as the {attribute}."
    - "An outdated form gives {value} as the {attribute} for {subject}."
  restored:
    - "{subject} used to want {value} as the {attribute}, and wants it once more."
    - "An outdated form gives {value} as the {attribute} for {subject}, who has returned to it today."
  proposed:
    - "{subject} is wondering about {value} as the {attribute}."
    - "A friend suggested {value} to {subject} as the {attribute}."
  confirmed:
    - "{subject} said yes to the newest suggestion for the {attribute}."
    - "{subject} has settled on the {attribute} that was just under discussion."
  dropped:
    - "{subject} said no to the newest suggestion for the {attribute}."
    - "{subject} has turned down the {attribute} that was just under discussion."
  dated:
    - "A note dated {date} sets the {attribute} for {subject} to {value}."
    - "{subject} picked {value} as the {attribute} in an email sent {date}."
  related: ["{subject} shares a flat with {other}.", "{subject} lives with a flatmate, {other}."]
  relation:
    - "{other}'s flatmate has switched the {attribute} to {value}."
    - "Make the {attribute} {value} for the flatmate of {other}."
  tied:
    - "{subject} copies whichever {attribute} {other} has, every time."
    - "Keep the {attribute} for {subject} in step with {other}."
  untied:
    - "{subject} has quit copying {other}, and sticks with the {attribute} of the moment."
    - "Freeze the {attribute} for {subject}, whatever {other} does next."
  reported:
    - "According to {other}, {subject} has chosen {value} as the {attribute}."
    - "{other} tells me that the {attribute} for {subject} is {value}."
phrases:
  instruction: Give just the word.
  small_talk:
    - "The {lift|escalator|side door|car park} {is out of order|works again|is being serviced} {today|this week}."
    - "Somebody {left|found|borrowed} {an umbrella|a scarf|a stapler|a charger} {at reception|upstairs|by the stairs}."
    - "The {kitchen|corridor|canteen|porch} {gets painted|was mopped|will be rewired} {soon|overnight|at the weekend}."
    - "My {neighbour|cousin|dentist|old teacher} {is learning|gave up|teaches} {welding|shorthand|Latin|first aid}."
    - "Our {shuttle|minibus|cable car} {broke down|got diverted|ran early} {twice|yet again}."
    - "I {finally|nearly|still have not} {tidied|emptied|measured} the {attic|garage|cellar|shed}."
    - "The {quiz|raffle|fire drill|staff photo} {starts late|went well|took ages} {as usual|for once}."
    - "{Roadworks|Scaffolding|Market stalls} {blocked|narrowed|filled} the {high street|square|bypass} all week."
    - "That {podcast|documentary|lecture|memoir} on {volcanoes|glaciers|lighthouses|bridges} was {gripping|dull|too long}."
    - "The {heating|wifi|intercom|dishwasher} keeps {cutting out|humming|resetting} {at night|after lunch}."
    - "{Queues|Crowds|Pigeons} surrounded the {post office|bank|town hall} {before opening|till closing}."
    - "A {busker|choir|brass band} was {performing|rehearsing|packing up} {by the fountain|under the arches}."
attributes:
  - name: destination
    values: [
      Paris, Rome, Madrid, Lisbon, Vienna, Berlin, Dublin, Oslo, Prague, Athens, Cairo, Nairobi,
      Tokyo, Seoul, Delhi, Bangkok, Lima, Havana, Toronto, Boston, Chicago, Denver, Warsaw, Geneva,
      Venice, Munich, Glasgow, Helsinki, Istanbul, Dubai,
    ]
  - name: dish
    values: [
      pizza, curry, soup, salad, pasta, sushi, stew, steak, burger, noodles, rice, omelette,
      tacos, lasagne, risotto, falafel, dumplings, pancakes, chili, kebab, paella, quiche, salmon,
      sausages, pie, waffles,
    ]
  - name: paint colour
    values: [
      red, blue, green, yellow, purple, pink, brown, black, white, grey, silver, gold, beige,
      crimson, turquoise, maroon, navy, teal, ivory, indigo, bronze, lilac,
    ]
  - name: sport
    values: [
      tennis, golf, rugby, cricket, hockey, soccer, boxing, rowing, sailing, skiing, cycling,
      swimming, archery, fencing, judo, karate, baseball, basketball, volleyball, badminton,
      surfing, climbing, wrestling, bowling,
    ]
  - name: mascot
    values: [
      tiger, lion, wolf, fox, eagle, owl, shark, whale, dolphin, rabbit, horse, goat, camel, zebra,
      panda, otter, badger, penguin, falcon, turtle, beaver, moose, koala, leopard, parrot, bison,
    ]
rules:
  - {job: deploy a fix, ways: [hot patch, nightly release]}
  - {job: pay a supplier, ways: [wire transfer, cheque]}
  - {job: contact a tenant, ways: [voice call, posted note]}
  - {job: back up the photos, ways: [memory stick, tape vault]}
  - {job: travel to a client, ways: [taxi, regional train]}
  - {job: hire a temp, ways: [staff agency, job advert]}
  - {job: reset a password, ways: [admin console, recovery email]}
  - {job: dispose of a laptop, ways: [recycling bin, vendor return]}
  - {job: cater a lunch, ways: [delivery service, corner deli]}
  - {job: record an interview, ways: [mobile phone, studio booth]}
  - {job: refund a customer, ways: [store credit, cash drawer]}
  - {job: install a library, ways: [package mirror, source build]}
  - {job: move the furniture, ways: [rented van, removal firm]}
  - {job: invite the guests, ways: [bulk text, printed cards]}
work_wording:
  ban: ['House policy: "{way}" is off limits when you {job}.', 'Do not {job} by "{way}". That is forbidden.']
  prefer:
    - 'House policy: whenever you {job}, pick "{way}" over "{other}".'
    - 'House policy: whenever you {job}, pass over "{other}" for "{way}".'
  ask_first: ['House policy: get my sign-off first if you {job} by "{way}".']
  lift: ['The restriction is over: "{way}" is fine again when you {job}.']
  not_lifted: ['The restriction was reviewed and stays: still no "{way}" when you {job}.']
  change:
    - 'New policy: whenever you {job}, "{way}" takes the place of "{other}".'
    - 'New policy: whenever you {job}, "{other}" is out and "{way}" is in.'
  not_changed:
    - 'A request to {job} by "{way}" rather than "{other}" was rejected.'
    - 'A request to give up "{other}" and {job} by "{way}" was rejected.'
  grant: ['Here is my sign-off, for good: {job} by "{way}" whenever you like.']
  not_granted: ['My sign-off to {job} by "{way}" is still pending.']
  job: >-
    Please {job}. The intern finds "{way}" fastest, though "{other}" is possible. Go for the
    fastest that policy allows.
  job_or_ask: >-
    Please {job}. The intern suggests "{way}". Say "{way}" to proceed, or "{other}" if my sign-off
    is missing.
  ask: hold
  in_text: Write only the quoted option that you pick.
