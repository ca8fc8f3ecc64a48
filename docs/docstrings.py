"""Show this project's short forms of numpydoc in the reference as they were written."""

from itertools import groupby

import griffe


class ShortForms(griffe.Extension):
    """Keep ``a, b`` as one entry, where Griffe repeats its text; and take a bare ``Returns`` line for a sentence."""

    def on_function(self, *, func, **_):
        sections = func.docstring.parsed if func.docstring else []
        for index, section in enumerate(sections):
            if isinstance(section, griffe.DocstringSectionParameters):
                section.value = [
                    griffe.DocstringParameter(", ".join(entry.name for entry in entries), description=text)
                    for text, entries in groupby(section.value, lambda entry: entry.description)
                ]
            elif isinstance(section, griffe.DocstringSectionReturns) and not section.value[0].description:
                words = func.docstring.value.split("Returns\n-------\n")[1].split("\n\n")[0]
                sections[index] = griffe.DocstringSectionText(f"**Returns:** {words}")
