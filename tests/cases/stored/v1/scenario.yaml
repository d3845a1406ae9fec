format_version: 1
name: tools
subjects: [Ann, Bo, Cy, Di]
attributes:
  - name: tool
    values: [saw, drill, plane, chisel]
