# rowgate check employees
check: employees
description: What no single list can show, such as two imports that gave one address to two people.
table: employees
checks:
  - { name: ownEmail, unique: [email] }
  - { name: knownDepartment, references: departments, match: { code: department } }
  - { name: hired, condition: "hired_on <= DATEADD(TODAY(), 1, 'year')" }
  - { name: named, notNull: [last_name] }
