"""An extension of Griffe, which reads the docstrings for the manual's site."""

import griffe


class Examples(griffe.Extension):
    """Griffe shows code only under `Examples:`. Under `Example:` it would become a quotation."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")
