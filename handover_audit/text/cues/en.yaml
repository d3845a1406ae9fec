# The writer's checks. The model does the reading, and these only catch its worst slips.
writer_first_person: [i, i'm, i've, i'd, i'll, me, my, mine, myself, we, we're, we've, we'd, we'll,
  us, our]
writer_second_person: [you, your]
writer_he_or_she: [he, he's, he'd, he'll, him, his, she, she's, she'd, she'll, her]
writer_it_or_they: [it, it's, it'd, it'll, its, they, they're, they've, they'd, they'll, them, their]
writer_possessive: [his, its, their]
writer_determiner: [the, a, an, my, his, her, their, our, your, this, that, new]
writer_no_name: [i, ok, dr, what, which, who, how, here, there, where, anything, everything, nothing,
  something, yes, no, now, please, actually, let]
writer_several_people: [both, everyone, everyone's, everybody, everybody's, all of them]
writer_and: [and]
writer_but: [but]
writer_adds: [also, as well, in addition, additional, additionally, besides, plus, on top of, another,
  add, added]
writer_switches: [switch, switches, switched, switching, change, changes, changed, changing, swap,
  swaps, swapped, swapping, replace, replaces, replaced, replacing, replacement, move, moved, moving,
  update, updates, updated, updating]
writer_corrects: [instead, rather, actually, correction, meant, stop, stops, stopped, stopping, cancel,
  cancels, canceled, cancelled, canceling, cancelling, cancellation, no longer, any more, anymore,
  forget, how about, what about, make it, make that, discontinue, discontinues, discontinued,
  discontinuing, withdraw, withdraws, withdrew, withdrawn, withdrawing, withdrawal]
writer_denies: [no, instead of, rather than, no longer, stopped, off, not, not allergic, not want,
  not take, not taking, n't, n't allergic, n't want, n't take, n't taking]
writer_from: [from]
writer_to: [to]
writer_refers_back: [that, that's, that'd, that'll, those, first, second, third, last, former, latter,
  same, back, again, original, old, previous, before]
writer_agrees: [yes, yeah, yep, sure, ok, okay, fine, right, correct, good, great, perfect, still, do,
  go ahead]
writer_declines: [no]
writer_yes_or_no: [yes, no, true, false]
writer_question_word: [what, what's, which, where, where's, when, when's, who, who's, why, how, how's]
writer_goodbye: [bye, goodbye]
writer_pleasantry: [hi, hello, hey, thank, thanks, you, so, very, much, a lot, many, for, your, the,
  all, help, bye, goodbye, good bye, good-bye, cheers, and, good morning, good evening, good night,
  have a good day, have a good one, have a nice day, have a nice one, have a great day,
  have a great one, a good day, a nice day, a great day, see you, oh, that's all, that is all,
  that will be all, that'll be all, that's it, that is it, that will be it, that'll be it,
  that's all i need, that is all i need, that's all i needed, that is all i needed, how are you, please]

# Relative dates. dateparser reads the sure ones.
writer_date_day: [today, tomorrow, yesterday, day after tomorrow, the day after tomorrow,
  day before yesterday, the day before yesterday]
writer_date_unsure: [tonight, half a day, half a week]
writer_date_weekday: [monday, tuesday, wednesday, thursday, friday, saturday, sunday]
writer_date_days: [day, days, week, weeks, fortnight]
writer_date_period: [week, weeks, weekend, month, months, year, years]
writer_date_hours: [hour, hours, minute, minutes]
writer_date_part_of_day: [morning, afternoon, evening, night]
writer_date_this: [this, this coming]
writer_date_other: [next, last]
writer_date_other_after: [after next]
writer_date_few: [a few, a couple of]
writer_date_in: [in]
writer_date_ago: [ago, from now]
writer_date_one: [a]
writer_date_or: [or]
writer_date_later: [later, earlier]
writer_date_from: [from, after, before, on]

# Pruning. The first two are single words, with no accents or apostrophes.
pruning_acknowledges: [ok, okay, right, sure, yes, ah, oh, fine, good, very, well, all, fair, enough,
  got, it, noted, duly, understood, understand, see, clear, done, thanks, thank, you, your, for, to, me,
  i, m, ll, ve, s, will, have, that, this, is, the, a, in, of, so, now, with, on, and, telling, letting,
  know, mentioning, mentioned, saying, said, told, news, useful, helpful, handy, keep, bear, mind,
  follow, hear, heard, hearing, listening, makes, sense, glad, appreciate, message, point, received,
  taken, go, ahead, carry, going, when, whenever, like, updated, recorded, saved, changed, remember,
  note, made, record, great]
pruning_states: [a, an, the, i, m, my, he, his, she, her, they, their, it, its, s, that, is, are, was,
  has, have, had, been, now, still, currently, today, later, then, actually, so, oh, ok, okay, noted,
  yes, to, on, in, at, of, from, for, as, take, takes, taking, use, uses, live, lives, hold, holds, keep,
  keeps, got, moved, switched, changed, started, put, make, instead]
pruning_person: [he, he's, he'd, he'll, him, his, she, she's, she'd, she'll, her, they, they're,
  they've, they'd, they'll, them, their]
pruning_goes_on: [it, it's, it'll, its, now, that, that's, this]
pruning_gives_reason: [because, but, although, unless, if, when, while, which]
pruning_opens_clause: [he, he's, he'd, he'll, she, she's, she'd, she'll, they, they're, they've, they'd,
  they'll, i, i'm, i've, i'd, i'll, his, her, my, is, has]
pruning_ends: [n't, no, not, never, stopped, off]
