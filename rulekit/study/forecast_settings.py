"""Settings of the forecast."""

from rulekit.study.section import Section


class ForecastSettings(Section):
    pass
