"""Some of the devices that a push would reach, to show who reads which language and who has which attribute."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from pushahead.audiences.kinds import audience_of
from pushahead.booking.checking import CheckedBooking
from pushahead.booking.preview import Preview
from pushahead.cloud.context import Cloud
from pushahead.people.consent.rule import consent_test
from pushahead.people.device_queries import Devices, Scanned
from pushahead.people.devices import Device
from pushahead.values.locales import best_locale, normalize_locale

ATTRIBUTES_SHOWN, EXAMPLES_SHOWN = 30, 3
DEVICES_FOR_NAMES = 100


def attribute_names(cloud: Cloud) -> list[str]:
    """To suggest in a condition."""
    devices, _ = Devices(cloud.store).scan(Devices(cloud.store).live(), DEVICES_FOR_NAMES)
    return sorted({name for device in devices for name in device.all_attributes})


def tag_for(name: str, within: str = "") -> str:
    """What a text says to have that value filled in."""
    quote = "'" if '"' in name else '"'
    plain = name.isidentifier() and name.isascii()
    return "{{ " + (f"{within}.{name}".removeprefix(".") if plain else f"{within}[{quote}{name}{quote}]") + " }}"


class Attribute(NamedTuple):
    name: str
    examples: list[str]
    lacking: int | None

    @property
    def tag(self) -> str:
        return tag_for(self.name)


@dataclass(frozen=True)
class Sample:
    devices: list[Scanned | Device]
    heads: int
    exact: bool
    offered: list[str]  # The locales that have a translation.

    @classmethod
    def of(cls, contents: CheckedBooking, preview: Preview, cloud: Cloud) -> "Sample | None":
        booking, seen = contents.booking, dict[str, Scanned | Device]()
        if not booking.to.from_registry:
            return None
        consents = consent_test(booking, cloud)

        def note(device: Scanned | Device) -> bool:
            if admitted := consents is None or consents(device):
                seen[device.id] = device
            return admitted

        exact = audience_of(booking.to, cloud, note, booking.time_zone).head_count(contents.recipients).exact
        return cls(list(seen.values()), preview.head_count, exact, list(booking.locales or ())) if seen else None

    def readers(self, tag: str) -> int | None:
        """How many get that translation."""
        try:
            wanted = normalize_locale(tag)
        except ValueError:
            return None
        if wanted not in self.offered:
            return None
        locales = Counter(device.locale for device in self.devices)
        return self._scaled(sum(count for it, count in locales.items() if best_locale(it, self.offered) == wanted))

    def attributes(self, *, with_examples: bool) -> list[Attribute]:
        """The commonest first."""
        shown = EXAMPLES_SHOWN if with_examples else 0
        held: dict[str, list[str]] = {}
        for device in self.devices:
            for name, value in device.all_attributes.items():
                if value != "":
                    held.setdefault(name, []).append(", ".join(value) if isinstance(value, list) else str(value))
        commonest = sorted(held.items(), key=lambda pair: (-len(pair[1]), pair[0]))[:ATTRIBUTES_SHOWN]
        return [
            Attribute(name, list(dict.fromkeys(texts))[:shown], self._scaled(len(self.devices) - len(texts)))
            for name, texts in commonest
        ]

    def _scaled(self, count: int) -> int:
        return round(count * self.heads / len(self.devices))
