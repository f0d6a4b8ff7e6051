site_name: bt_critters
site_description: Behaviour trees for Python that compile.
site_dir: build/site
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

hooks: [docs/site_hooks.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            # Besides private names, these leave out what one part of the library offers only to another.
            filters:
              - "!^_"
              - "!^(with_leaves|group_for|groups_for|regrouped|enrol|withdraw|new_space|progress|tick_by)$"
              - "!^(note.*|recovering|claim|newest|close|drop|refuse_losses|periods|admit|spare_from_copying)$"
              - "!^(saved_place|make_room|move|reloading|locked_with|depart|agent_to_resume|groups_in|follow_edit)$"
              - "!^(attach_idle|modules_changed|turn_calls|join_world|modules_for|actors_with_modules)$"
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            separate_signature: true
            show_root_full_path: false
            heading_level: 2
            show_signature_annotations: true
            show_source: false

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - Guide:
      - index.md
      - tutorial.md
      - cookbook.md
      - Writing trees: [language.md, subtrees.md, clean-up.md, events.md, space.md, errands.md, editor.md, builder.md]
      - Running trees:
          [agents.md, groups.md, saving.md, real-time.md, crowds.md, compiled-leaves.md, simulations.md, shipping.md]
      - Finding mistakes: [checking.md, tracing.md, scenarios.md, verifying.md, diagrams.md, studio.md, recording.md]
      - Worlds and critters:
          [worlds.md, components.md, critter-world.md, critter-language.md, critter-tools.md, brains.md, evolution.md]
      - Trees that you already have: [from-py-trees.md, from-behaviortree-cpp.md]
  - Reference:
      - reference.md
      - commands.md
      - api.md
      - nodes.md
      - tree-reference.md
      - agent-reference.md
      - crowd-reference.md
      - testing-reference.md
      - studio-reference.md
      - world-reference.md
      - critter-reference.md
      - brain-reference.md
      - import-reference.md
      - limits.md
      - performance.md
      - architecture.md
