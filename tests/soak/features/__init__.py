"""What users do, and what must hold. Every file here is loaded, and joins in through tests/soak/extensions.py."""

from importlib import import_module
from pkgutil import iter_modules

for module in iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")
