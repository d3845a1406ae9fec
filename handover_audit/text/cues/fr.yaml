# en.yaml explains the keys.
old_forms:
  de <old> à: Il est passé de warfarin à apixaban.
  au lieu de <old>: Apixaban au lieu de warfarin.
  pas <old>: Apixaban, pas warfarin.
conclusions:
  réponse <value>: "D'abord warfarin. Réponse : apixaban"
denial: [non, ne, n', pas, jamais, ni, rien, aucun, aucune]
ended: [arrêté, arrêtée, retiré, retirée, annulé, supprimé, vide]
formerly: [auparavant, avant, ancien, ancienne]
taking_back: [faux, erreur]
changed: [changé, remplacé, déménagé]
doubt: [peut-être, pourrait, devrait, sans]
condition: [si]
order: [d'abord, puis, ensuite]
now: [maintenant, actuellement, actuel, actuelle]
refusal: [ne * sais pas, aucune idée, aucune information, inconnu]
guess: [probablement, je pense, peut-être]
harmless: [pas de problème, n'hésitez pas]
rebuttal: [non]
and: [et]
or: [ou]
joiner: [mais]
past: [était, prenait, habitait]
holds: [est, prend, contient, habite]
filler: [le, la, les, l', un, une, du, son, sa, dans]
pronoun: [il, elle]
common: [je, de, à, que, oui, où, quel, quelle]
