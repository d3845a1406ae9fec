# en.yaml explains the keys.
old_forms:
  de <old> <value>: Le cambió de warfarin a apixaban.
  en lugar de <old>: Apixaban en lugar de warfarin.
  "no <old>": Ya no toma warfarin, ahora toma apixaban.
conclusions:
  respuesta <value>: "Primero warfarin. Respuesta: apixaban"
denial: ["no", nunca, ni, nada, ningún, ninguna, tampoco]
ended: [suspendido, suspendida, suspendió, retirado, retirada, cancelado, eliminado, dejó, vacío]
formerly: [antes, anteriormente, anterior]
taking_back: [incorrecto, corrección, broma]
changed: [cambió, cambiado, reemplazado, se mudó]
doubt: [quizás, quizá, tal vez, podría, debería, sin]
condition: [si]
order: [primero, luego, después]
now: [ahora, actualmente, actual]
refusal: [no sé, no lo sé, desconocido, no * información, no se menciona, no se sabe]
guess: [probablemente, creo que, quizás]
harmless: [no hay problema, no dude, no dudes]
and: ["y"]
or: [o, ni]
joiner: [pero, sino, aunque, porque]
past: [era, tomaba, tenía, vivía]
holds: [es, está, toma, tomando, tiene, contiene, hay, vive, usa]
filler: [el, la, los, las, un, una, su, sus, tu, en]
pronoun: [él, ella]
common: [de, con, por, que, qué, ya, sí, dónde, cuál]

writer_first_person: [yo, mi, mis]
writer_he_or_she: [él, ella]
writer_other_pronoun: [usted, ellos, ellas]
writer_yes_or_no: [sí]
writer_and: [y]

writer_date_day: [hoy, mañana, ayer, anteayer]
writer_date_unsure: [esta mañana, pasado mañana]
writer_date_none: [la mañana]
writer_date_weekday: [lunes, martes, miércoles, jueves, viernes, sábado, domingo]
writer_date_days: [día, días, semana, semanas]
writer_date_period: [semana, semanas, mes, meses, año, años]
writer_date_hours: [hora, horas, minuto, minutos]
writer_date_this: [este, esta]
writer_date_other: [próxima, próximo]
writer_date_other_after: [que viene, pasada, pasado]
writer_date_in: [en, hace, dentro de]
writer_date_one: [un, una]
writer_date_or: [o]
writer_date_later: [después]

pruning_refers_back: [eso, esto, allí]
