"""Many lines of the program from one template."""


def each(template, names):
    return [template.replace("@", name) for name in names.split()]
