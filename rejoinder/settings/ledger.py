"""Where the ledger is, and how work is leased from it."""

from rejoinder.settings.section import Section


class LedgerSettings(Section):
    pass
