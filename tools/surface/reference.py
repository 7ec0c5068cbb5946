"""The manual's reference of the elements."""

from elements import Element, Property

INTRODUCTION = """# Element reference

`./dev surface` writes this page from the plugin. [Elements](elements.md) explains how they behave.
Set a property before PAUSED, unless it is marked *live*."""


def describe(one: Property) -> str:
    values = ", ".join(f"`{name}`" for name in one.choices) or one.kind
    mark = {"read": " *read only*", "live": " *live*", "start": ""}[one.access]
    default = f"`{one.default}`" if one.default else ""
    return f"| `{one.name}`{mark} | {values} | {default} | {one.help.replace('*', '&ast;')} |"


def tabulate(
    heading: str, properties: list[Property], earlier: dict[str, list[Property]]
) -> list[str]:
    """Many that an earlier element has too are only named."""
    parts = []
    for name, theirs in earlier.items():
        shared = [one for one in properties if one in theirs]
        if len(shared) > 5:
            parts.append(
                f"As on [`{name}`](#{name}): {', '.join(f'`{one.name}`' for one in shared)}."
            )
            properties = [one for one in properties if one not in shared]
    rows = [
        f"| {heading} | values | default | meaning |",
        "|---|---|---|---|",
        *map(describe, properties),
    ]
    return [*parts, "\n".join(rows)] if properties else parts


def write_reference(elements: list[Element]) -> str:
    parts: list[str] = [INTRODUCTION]
    earlier: dict[str, list[Property]] = {}
    for element in elements:
        pads = "; ".join(
            f"`{pad}`: {', '.join(f'`{kind}`' for kind in kinds)}"
            for pad, kinds in element.pads.items()
        )
        parts += [f"## {element.name}", f"{element.help}.", f"Pads: {pads}."]
        parts += tabulate("property", element.properties, earlier)
        parts += tabulate("pad property", element.pad_properties, {})
        if element.signals:
            parts.append(f"Signals: {', '.join(f'`{signal}`' for signal in element.signals)}.")
        earlier[element.name] = element.properties + element.pad_properties
    return "\n\n".join(parts) + "\n"
