"""The names of months, weekdays and time zones."""

import unicodedata

_MONTHS = """
    january february march april may june july august september october november
        december
    januar februar märz april mai juni juli august september oktober november dezember
    jänner feber mrz apr mai jun jul aug sep okt nov dez
    janvier février mars avril mai juin juillet août septembre octobre novembre décembre
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre
        diciembre
    gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre
        dicembre
    janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro
        dezembro
    januari februari maart april mei juni juli augustus september oktober november
        december
    jan feb mrt apr mei jun jul aug sep okt nov dec
    januari februari marts april maj juni juli augusti september oktober november
        desember
    styczeń luty marzec kwiecień maj czerwiec lipiec sierpień wrzesień październik
        listopad grudzień
    stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października
        listopada grudnia
"""
_WEEKDAYS = """
    montag dienstag mittwoch donnerstag freitag samstag sonntag
    lundi mardi mercredi jeudi vendredi samedi dimanche
    lunes martes miércoles jueves viernes sábado domingo
    lunedì martedì mercoledì giovedì venerdì sabato domenica
    segunda-feira terça-feira quarta-feira quinta-feira sexta-feira
    maandag dinsdag woensdag donderdag vrijdag zaterdag zondag
"""
WEEKDAY_PATTERN = "|".join(
    ["(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", *_WEEKDAYS.split()]
)

# Hours east of UTC. America's are those of RFC 2822. IST is too ambiguous to list.
ZONE_HOURS = {
    "z": 0,
    "ut": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "mez": 1,
    "mesz": 2,
    "eet": 2,
    "eest": 3,
    "msk": 3,
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "hkt": 8,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
}


def month_number(name: str) -> int | None:
    """From 1 to 12, if the name is the start of just one month's, in any language."""
    start = _without_accents(name.lower())
    months = {n % 12 + 1 for n, full in enumerate(_NAMES) if full.startswith(start)}
    return months.pop() if len(months) == 1 else None


def _without_accents(text: str) -> str:
    decomposed = unicodedata.normalize("NFD", text)
    return "".join(c for c in decomposed if not unicodedata.combining(c))


_NAMES = _without_accents(_MONTHS).split()
