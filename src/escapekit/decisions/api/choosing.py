"""The models that a user names."""

from escapekit.decisions.own_rule import DecisionRule
from escapekit.tables.files import FilePath

ModelChoice = str | FilePath | DecisionRule
