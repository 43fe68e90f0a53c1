# Try it with: rowgate run nightly
workflow: nightly
description: Loads the staff list, and sums up the sales of the days since the last run.
schedule: "0 2 * * *"

variables:
  staffFile: config/samples/employees.csv
  since: { default: "2000-01-01", persistent: true }

tasks:
  # Rejected rows fail this task. The links that leave it deal with that, so the run goes on.
  - name: loadStaff
    run: employee.import
    file: "{$$staffFile}"

  - name: auditStaff
    check: employees
    after: [{ task: loadStaff, on: completion, if: $loadStaff.SuccessRows > 0 }]

  - name: noteTrouble
    sql: insert into job_log (job, note) values ('nightly', :note)
    params:
      note: COALESCE($loadStaff.ErrorMsg, $auditStaff.ErrorMsg)
    after:
      - { task: loadStaff, on: failure }
      - { task: auditStaff, on: failure }
    join: any

  # These two run beside the load, in one transaction: no reader ever finds the days missing.
  - name: clearSales
    sql: delete from daily_sales where day >= :since
    params: { since: $$since }
    transaction: { join: true }

  - name: sumSales
    sql: |
      insert into daily_sales (day, orders, total)
      select placed_at::date, count(*), sum(total) from orders where placed_at::date >= :since group by 1
    params: { since: $$since }
    transaction: { join: true, commitOnSuccess: true, rollbackOnFailure: true }
    retry: { attempts: 3, delays: [30s] }
    after: [clearSales]

  - name: remember
    assign:
      since: TO_CHAR(WORKFLOWSTARTTIME, 'YYYY-MM-DD')
    after: [sumSales]

  - name: remind
    run: orders.remind
    after:
      - task: sumSales
        if: DAY(WORKFLOWSTARTTIME) = 1 // once a month
