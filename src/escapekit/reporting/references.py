"""The papers that more than one report cites."""

JIAO_2023 = (
    "Jiao Y, Colvert B, Man Y, McHenry MJ, Kanso E (2023). Evaluating evasion strategies in zebrafish "
    "larvae. PNAS 120, e2218909120. doi:10.1073/pnas.2218909120."
)
FAHIMIPOUR_2023 = (
    "Fahimipour AK, Gil MA, Celis MR, Hein GF, Martin BT, Hein AM (2023). Wild animals suppress the spread "
    "of socially transmitted misinformation. PNAS, supporting information."
)
