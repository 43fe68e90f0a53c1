type: refund
description: Sets off dynamic SQL, so each message has a transaction of its own.
id: reference
retry: { attempts: 4, delays: [100ms, 300ms] }
source:
  fields:
    reference: text
    payer: integer
    payee: integer
    amount: decimal
    attemptsNeeded: integer
steps:
  - name: debit
    when: IF($message.attempt < attemptsNeeded, ENDJOB('retry', 'Not yet'), TRUE)
    update: accounts
    match: { id: payer }
    set: { balance: $target.balance - amount }
  - name: credit
    update: accounts
    match: { id: payee }
    set: { balance: $target.balance + amount }
    on:
      zero: { log: No such payee }
  - name: record
    insert: refunds
    set: { reference: reference, amount: amount }
