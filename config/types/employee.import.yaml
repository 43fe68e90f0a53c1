# rowgate run employee.import config/samples/employees.csv
type: employee.import
description: Loads the staff list that the payroll office sends.

source:
  fields:
    employeeNo: { type: integer, required: true }
    firstName: text
    lastName: text
    email: text
    department: text
    hiredOn: date
    salary: decimal

checks:
  - { name: oneRowEach, unique: [employeeNo] }
  - { name: knownDepartment, references: departments, match: { code: department } }
  - { name: paid, condition: salary > 0, message: "The payroll lists a salary of {salary}" }
  - { name: named, notNull: [lastName] }

# A list that is mostly wrong is probably the wrong list.
maxErrors: 60%

# The next list replaces a rejected row with the same number, and the other rejected rows are tried again.
recycle: { key: [employeeNo] }
afterLoad: [employees]

steps:
  - name: save
    upsert: employees
    match: { employee_no: employeeNo }
    set:
      first_name: firstName
      last_name: lastName
      email: LOWER(email)
      department: department
      hired_on: hiredOn
      salary: salary
