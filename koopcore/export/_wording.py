"""The methods paragraph of an analysis."""

from koopcore.export._analysis import Analysis, versions


def methods_paragraph(analysis: Analysis) -> str:
    settings, count = analysis.comparison.settings, len(analysis.comparison.names)
    rates = sorted({system.rate for system in analysis.compared if system.rate})
    sampled = ""
    if rates and all(system.rate for system in analysis.compared):
        sampled = f", sampled at {rates[0]:g}{f' to {rates[-1]:g}' if rates[1:] else ''} Hz,"
    return (
        f"We analysed {count:,} system{'s' * (count != 1)}{sampled} with Koopscope "
        f"{versions()['Koopscope']} (method {settings['method']}). {analysis.comparison.prose}"
    )
