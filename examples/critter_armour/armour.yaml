format: 1
templates:
  shell:
    properties:
      thickness: {default: 2, min: 1, max: 8, step: 1, units: mm}
    mass: 3 * thickness
    attributes:
      Combat: {defense: thickness}
  claws:
    properties:
      length: {default: 2, min: 1, max: 6, step: 1, units: cm}
    mass: length
    attributes:
      Combat: {offense: length}
designs:
  thick_shell: {template: shell, values: {thickness: 6}}
  claws:
