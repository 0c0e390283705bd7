"""The lessons' props: one folder for each, with its exercises, figures and widgets."""
