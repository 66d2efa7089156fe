"""The texts that programs and people write where there is no value."""

from string import ascii_lowercase

# Excel's errors for a value that could not be worked out, in its main languages. Those
# for a broken formula, such as #SPILL!, are left out: they hide values that do exist.
_SPREADSHEET_ERRORS = """
    #N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL!
    #NV #WERT! #BEZUG! #ZAHL!
    #VALEUR! #NOM? #NOMBRE! #NUL!
    #N/D #¡DIV/0! #¡VALOR! #¡REF! #¿NOMBRE? #¡NUM! #¡NULO!
    #VALORE! #RIF! #NOME? #NULLO! #VALOR! #NÚM! #NULO!
    #N/B #DEEL/0! #WAARDE! #VERW! #NAAM? #GETAL! #LEEG!
    #SAKNAS! #DIVISION/0! #VÄRDEFEL! #I/T #VÆRDI! #VERDI! #PUUTTUU! #JAKO/0! #ARVO!
    #N/D! #DZIEL/0! #ARG! #ADR! #Н/Д #ДЕЛ/0! #ЗНАЧ!
"""  # noqa: RUF001

# Exactly as written. Only programs write these, so they are gaps among labels too.
MACHINE_MARKERS = frozenset(
    {"\\N", "NULL", "NaN", "nan", "<NA>", "NaT", "NA_character_", "#N/A N/A"}
    | set(_SPREADSHEET_ERRORS.split())
)
# In lower case, as are the rest. Among labels, each may be a gap or a label.
DOUBTFUL_MARKERS = frozenset(
    {"na", "n/a", "n.a.", "n.a", "n.d.", "n/d", "k.a.", "?", ".", "null", "(null)"}
)
# They mean "no value" among numbers, dates and booleans, in any case.
MISSING_WORDS = frozenset(
    {marker.lower() for marker in MACHINE_MARKERS}
    | DOUBTFUL_MARKERS
    | {"", "none", "nil", "missing", "undefined", "(blank)", "[null]", "<null>", "#na"}
    | {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "..", "...", "…", ":"}
    | {"na_real_", "na_integer_"}  # R
    | {"-nan", "-nan(ind)", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"}  # C
    | {f".{letter}" for letter in f"{ascii_lowercase}_"}  # Stata and SAS
    | {"0000-00-00", "0000-00-00 00:00:00", "0000-00-00 00:00:00.000000"}  # MySQL
)
