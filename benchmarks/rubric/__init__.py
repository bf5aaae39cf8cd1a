"""Grading drafts blind by the public data's rubric.

    python -m benchmarks.rubric.sheets DIR [MINUTES]   # Writes DIR/sheets/*.txt.
    python -m benchmarks.rubric.results DIR            # Reads DIR/sheets/*.out.

A grader sees the rubric and one sheet, and writes a line for each review: its number, `S` if it is
sensitive or else `-`, and a grade for each reply. A grade is `2`, `1`, or `0` with the reason's
letter (Name, toPic, Tone, Claim, priVate, Repeat, Garbled), and then `$` if it solicits:
`12 - 2 0p 1$`.
"""
