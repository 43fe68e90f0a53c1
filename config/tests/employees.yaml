tests:
  - name: the good rows of a staff list load, and one is recycled once its department exists
    when:
      - { run: employee.import, file: ../samples/employees.csv, status: failed, reason: 4 rows were rejected }
      - sql: insert into departments values ('SHOP', 'Shop')
      - { recycle: employee.import, status: failed }
    expect:
      queries:
        - sql: select employee_no, hired_on, salary from employees where employee_no in (101, 104, 105) order by 1
          rows:
            - { employee_no: 101, hired_on: 2022-03-14, salary: 2450.50 }
            - { employee_no: 104 }
