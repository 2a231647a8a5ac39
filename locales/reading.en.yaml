reading.also-possible: "Also possible"
reading.ended: "Ended, as later lines show"
reading.mention: "{{.title}}. {{.seen}}"
reading.read:
  plural: lines
  one: "Read {{.lines}} line in {{.logs}} logs."
  other: "Read {{.lines}} lines in {{.logs}} logs."
reading.read-one-log:
  plural: lines
  one: "Read {{.lines}} line in one log."
  other: "Read {{.lines}} lines in one log."
reading.nothing: "No lasting fault that the wizard knows shows in them."
reading.unsure: "They point to no cause for sure."
catalogue.logs-only: "Recognised in logs and pasted errors only; there is no live check for it."
choice.explain: "Explain a log from any node"
choice.weigh: "Check this node against it"
choice.paste-another: "Paste another"
reading.notes: "What limits this answer"
reading.nothing-in-part: "No lasting fault that the wizard knows shows in the part that could be read."
