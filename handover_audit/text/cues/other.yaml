# Languages with no file of their own. A reply in one is unclear unless it is the bare value, but
# one in plain Latin letters can pass for English, so its denials are listed.
denial: [niet, geen, nooit, não, nao, inte, ikke, ej, nie, nem, nu, tidak, bukan, değil, più]
harmless: [です, 입니다]
and: [和, と, и]
or: [或, или]
