# A sequential job. Try it with: rowgate run orders.remind
type: orders.remind
description: Makes a reminder for each order that is still unpaid after two weeks, 500 at a time.
schedule: "0 7 * * MON"
commit: step
loops: { max: 1000 }

steps:
  - name: dropPaid
    sql: delete from reminders r using orders o where o.order_no = r.order_no and o.paid >= o.total
    on:
      failure: { goto: handleError, log: false }

  - name: addSome
    sql: |
      insert into reminders (order_no, owed)
      select order_no, total - paid from orders o
      where paid < total and placed_at < now() - interval '14 days'
        and not exists (select from reminders r where r.order_no = o.order_no)
      limit 500
    retry: { attempts: 3, delays: [5s] }
    on:
      success: { goto: addSome }
      zero: { then: continue }
      failure: { goto: handleError, log: false }

  - name: noteSuccess
    sql: insert into job_log (job, note) values ('orders.remind', 'Done')
    on:
      success: { then: nextRow }

  - name: handleError
    sql: insert into job_log (job, note) values ('orders.remind', :note)
    params:
      note: COALESCE(ERRORMSG($dropPaid), ERRORMSG($addSome))
    on:
      success: { endJob: failed, transaction: commit, log: "Reminding failed. The table job_log says why" }
