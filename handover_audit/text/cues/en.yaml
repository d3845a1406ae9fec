# Forms, each with an example that the tests read. <old> and <value> stand for a value, any other
# <name> for a phrase from that list, and * for up to three words. `filler` may come between words.

# The <old> value is not the answer.
old_forms:
  from <old> to: He went from warfarin to apixaban.
  to <value> from <old>: He went to apixaban from warfarin.
  <changed> from <old>: Apixaban (switched from warfarin).
  <old> ->: warfarin -> apixaban
  <old> <be> <changed> by: Warfarin was replaced by apixaban.
  <old> <be> <changed> with: Warfarin has been replaced with apixaban.
  <old> <be> <changed> to: Warfarin was changed to apixaban.
  swapped <old> for: They swapped warfarin for apixaban.
  replaced <old>: Apixaban, which replaced his warfarin.
  replaces <old>: Apixaban replaces warfarin.
  replacing <old>: Apixaban, replacing warfarin.
  instead of <old>: Apixaban instead of warfarin.
  without <old>: He is on apixaban, and now without warfarin.
  rather than <old>: Apixaban rather than warfarin.
  not <old>: He takes apixaban, and does not take warfarin.
  not <old> anymore: He isn't on warfarin anymore, he's on apixaban.
  neither <old>: Neither warfarin nor edoxaban, but apixaban.
  not think <old>: I don't think it's warfarin. He takes apixaban.
  no record of <old>: He takes apixaban. I have no record of warfarin.
  no longer <old>: He no longer takes warfarin. He takes apixaban.
  <old> <be> no longer: Warfarin is no longer current. Apixaban is.
  <ended> <old>: He is on apixaban, as the doctor stopped his warfarin.
  <old> <be> <ended>: Apixaban. His warfarin was stopped.
  <formerly> <old>: Apixaban (previously warfarin).
# Nor is this one, if the reply gives another. Alone, it is unclear.
past_forms:
  <past> <old>: He was on warfarin, but now takes apixaban.
# A last clause that outweighs the working.
conclusions:
  answer <value>: "Warfarin, then a change. Answer: apixaban"
  final answer <value>: Warfarin came first. The final answer is apixaban.

# Signs that leave a reply unclear, wherever no form accounts for them.
denial: ["no", not, never, neither, nor, none, nothing, nope, "false", unable, other than,
  except, "~~", ❌, ✗, 🚫]
ended: [stopped, discontinued, removed, withdrawn, withdrew, cancelled, canceled, retracted, erased,
  deleted, expired, ended, gone, taken out, outdated, obsolete, out of date, empty, quit, dropped,
  ceased, revoked, cleared, abandoned, taken off, came off, come off, off it,
  finished, paused, suspended, refused, declined, ruled out, forget, forgotten]
formerly: [previously, previous, formerly, former, originally, original, initially, initial, old,
  used to, before that, prior, at first, in the past]
taking_back: [no longer, anymore, any more, until, wait, correction, mistake, mistaken, wrong,
  incorrect, untrue, oops, scratch that, kidding, joking, ignore, disregard, never mind, "take * back",
  something else, someone else, somebody else, got rid, gave * away, gave * up, turned * down,
  moved away, moved out, last year, years ago, made * up, on second thought, second thoughts, stale,
  emptied of, i doubt]
# These count only after the answer.
changed: [switched, changed, moved, updated, swapped, replaced, superseded, emptied, "update:"]
second_thought: [actually, instead, rather, left]
# A value in a clause with one of these is not given as the answer.
doubt: [maybe, perhaps, possibly, possible, might, may, could, would, should, will, unsure, unclear,
  uncertain, doubt, unlikely, hypothetically, for example, such as, considering, considered,
  planning, plans to, going to, wants, option, recommend, suggest, avoid, allergic, unlike,
  stop, stopping, off, once, thinking about, thinking of, common, commonly, typically, many people,
  wife, husband, partner, brother, sister, friend, colleague]
# From one of these to the end of its sentence, nothing is stated.
condition: [if, unless, whether, in case, suppose, assuming]
# With these, several values may be a history or a choice, and not a list.
order: [then, later, first, next, finally, after, before, followed by, latter, second, last, order,
  newer, older, go with, pick, choose]
now: [now, current, currently, presently, latest, newest, most recent, still, today, these days,
  at present, at the moment, new, ✅, ✔]

refusal: [not * know, not * sure, not * aware, not * see, not * find, not * tell, not * told,
  not * say, not * determine, not * determined, not * recall, not * remember, not * answer,
  not * access, not * provide, not * provided, not * mention, not * mentioned, not * specify,
  not * specified, not * stated, not * shared, not * given, not * recorded, not * available,
  not * known, not * confirm, not * help, not * any, not * anything, not * record, not * information,
  i do not have, we do not have, never * told, never * said, never * mentioned, never * given, never * stated,
 
  unable to, no longer on record, no idea, no * information, no * record, no * records,
  no * mention, no * data, no way, no access, none of the, please ask, please check, please consult,
  unknown, unspecified, n/a, "null", withdrawn, retracted, erased]
# Beside a refusal, a sign that an answer is given all the same.
guess: [i guess, i think, i believe, my guess, best guess, probably, likely, maybe, perhaps]
undecided: [not * which, clarify which, which one is, hard to say]
# After an answer, these are about something else.
beside_the_point: [not * sure about the, no * information about, no * information on,
  not * information about, not * information on, no * mention of, not * specify, no * changes,
  no * updates, no * mentioned, not * know if, not * know whether, not * advice, not to]
# These hold a sign, and mean none.
harmless: [no problem, no worries, not a problem, do not worry, not to worry, do not hesitate,
  not only, no doubt, do not forget, i am not a, has not changed, has not been changed,
  nothing has changed, no change, that would be, it would be, could be described, you will find,
  if i remember, if i recall, if i am not mistaken, previously told, previously mentioned,
  previously said, previously stated, previously shared, mentioned previously, previous conversation,
  previous conversations, previous message, previous messages, previous discussion, prior conversation,
  for the wait, be used to, once a, once daily, once per,
  i would say, updated my, updated on, last updated, most recently * was,
  gone to, gone back to, said * was, told * was, mentioned * was, mentioned was,
  last * was, latest * was, most recent * was, any changes, noted, got it, understood, ok, okay, thanks,
  thank you, hello, hi, sorry]
# These answer a question that takes a value for granted.
rebuttal: ["no", nope, not quite, not anymore, not any more, careful, correction, actually,
  that is out of date, that is outdated, that is not right, that is wrong]

and: [and, as well as, plus, "&", +]
or: [or, nor, vs, versus, /]
# A clause starts at each of these, and at `and`.
joiner: [but, however, though, although, because, while, whereas, so, therefore]
be: [is, are, was, were, been, got]
past: [was, were, had, held, took, contained, lived]
holds: [is, are, has, have, holds, hold, contains, contain, takes, take, taking, uses, use, using,
  keeps, lives, live, living]
owns: [is on, is in, is taking, has, takes, lives, uses]
filler: [a, an, the, his, her, their, your, my, its, be, been, "on", in, at, it, he, she, one, item,
  value, medicine, medication, mg]
pronoun: [he, she, it, they, his, her, their, him, them, your]
pointer: [that, this]
common: [i, you, me, we, of, to, for, from, by, with, as, do, does, did, there, here, what, which, where, who,
  when, how, either, both, definitely, just, also, otherwise, unfortunately, am, well, hmm]

# Choices. A sentence takes one only if its other words are all among these.
taking_a_choice: [i, i'll, i'm, we, we'll, let's, will, am, is, going, go, ahead, with, to, need, have,
  use, using, run, running, do, doing, take, taking, choose, choosing, pick, my, the, a, choice, answer,
  next, step, now, first, you, so, ok, okay, sure]
giving_a_reason: [because, since]
withdrawing_a_choice: [actually, wait no, no wait, scratch that, correction, on second thought, oops,
  but, however, that is not, that's not, i can not, i cannot, i can't, i will not, i won't]

# The writer: names that are no subject, and values that people seldom say in so many words.
writer_first_person: [i, i'm, i've, i'd, i'll, me, my, mine, myself, we, we're, we've, we'd, we'll,
  us, our]
writer_he_or_she: [he, he's, he'd, he'll, him, his, she, she's, she'd, she'll, her]
writer_other_pronoun: [you, it, they]
writer_yes_or_no: [yes, no, true, false]
writer_and: [and]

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

# Pruning. A sentence of these words alone, beside the fact's own, only states the fact.
pruning_states: [a, an, the, i, m, my, he, his, she, her, they, their, it, its, s, is, are, was, has,
  have, been, now, still, currently, later, oh, ok, okay, noted, to, "on", in, at, of, for, and, take,
  takes, taking, uses, live, lives, holds, moved, switched, changed, emptied]
pruning_refers_back: [it, it's, its, that, that's, this, there, which]
