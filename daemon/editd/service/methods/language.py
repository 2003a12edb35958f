"""The methods that ask a language server. `editd.service.language` answers them."""

from functools import partial

from editd.protocol import methods
from editd.service.language.references import references
from editd.service.methods.registry import forward

forward(methods.CHECK, lambda hub: hub.checker.check)
forward(methods.REFERENCES, lambda hub: partial(references, hub.servers, hub.snapshots))
forward(methods.RENAME, lambda hub: hub.renamer.rename)
