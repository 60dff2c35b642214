"""Settings of the graph network."""

from rulekit.study.section import Section


class GraphSettings(Section):
    pass
