"""The API's refusals and warnings name its fields and requests. These are the console's words for them."""

import re

from pushahead.web.console.wording.states import meaning

# They are applied in this order.
_API_TERMS = {
    r"^(?:Input should be|must be) greater than (?=\d)": "Give more than ",
    r"^(?:Input should be|must be) less than (?=\d)": "Give less than ",
    r"^String should match pattern.*": "This isn't a valid id",
    r"^(String|List) should": "This must",
    r"^is in the past: (\S+), and it is now (\S+);.*": r"\1 is in the past. It is now \2",
    r"^can't be read from.*|^is a date with no time.*": "Choose a date and time",
    r"^has an? (.+) field that is malformed or can never match": r"The \1 part is mistyped, or can never happen",
    r"^has nothing to deliver.*": "There is nothing to deliver. Write a title or a body",
    r"^can be best only with.*": "To find the best, add variants and tick Count opens",
    r"^can't be used with delivery\.local_time": "A trial can't go by each device's own clock",
    r"^needs 2 to 5 entries.*": "A push can have two to five variants, or none",
    r"^the settings have no category (\S+):.*": r"There is no category \1. Add it under Settings first",
    r"^must be (\S+) or left out, as that is the category.*": r"Choose \1, which the earlier push had",
    r"^It has expired already.*": "It has expired already, so nothing will be sent. Choose a later time.",
    r'To fill it in, set "template": true': "To fill it in, tick the box under Personalise",
    r"upload the list with `keep`": "upload the list as an audience and keep its columns",
    r"Name the column in `keep`": "Upload it again, and keep that column",
    r"cancel it and book unsent_of instead": "cancel it and book for those it missed instead",
    r"; (?:upload with|use \"now\").*": "",
    r"\bvariants\.([\w-]+)\.(?=message|locales)": r"in variant \1, ",
    r"\bvariants\.([\w-]+)": r"variant \1",
    r"\blocales\.([\w-]+)\.(title|body|image)\b": r"the \1 translation's \2",
    r"\blocales\.([\w-]+)": r"the translation \1",
    r"\bmessage\.data\.(\w+)": r"the data “\1”",
    r"^message(?= makes)": "the message",
    r"To book it again, PUT it.*": "To send it after all, book a copy.",
    r"book a new push under a new id": "book a copy",
    r"book `?unsent_of`? under a new id": "press “Book for those it missed”",
    r"book `?unsent_of`?": "then press “Book for those it missed”",
    r"(?:has a|wait for its) finished_at": "has finished",
    r"^to\.unsent_of needs a finished.*": "That push has not finished yet.",
    r"^Lists and uploads have.*": "A list has no languages or zones, so everyone gets the main text at the one time.",
    r"^There is no time_zone.*": "No time zone was named, so devices that have none follow the booked time's offset.",
    r"The breaker stopped it: most recent answers refuse": "It paused itself, since most recent answers refused",
    r"(?:Input should be|must be) a valid integer.*": "Give a whole number",
    r"(?:Input should be|must be) greater than or equal to (\d+)": r"Give \1 or more",
    r"(?:Input should be|must be) less than or equal to (\d+)": r"Give \1 or less",
    r"pushahead settings --set paused=false": "press Start under Settings",
    r"resume each with `pushahead resume ID`": "resume each",
    r"\bmessage\.notification\.(title|body|image)\b": r"the \1",
    r"\b(?:delivery\.)?expires_after_seconds\b": "the expiry",
    r"\bsend_at\b": "the time",
    r"\btime_zone\b": "the time zone",
    r"\bp95 latency\b": "the slowest 5% of answers",
}
# A provider's code, with no detail after it.
_CODE = re.compile(r"\b(?:[A-Z]+(?:_[A-Z]+)*|(?:[A-Z][a-z]+){2,})\b(?=[.)]|$)")


def plain(text: str) -> str:
    for term, words in _API_TERMS.items():
        text = re.sub(term, words, text)
    text = _CODE.sub(lambda code: f"{code[0]} ({meaning(code[0])})" if meaning(code[0]) else code[0], text)
    return f"T{text[1:]}" if text.startswith("the ") else text
