type: payout
description: Commits its debit in mid-flow, may be retried after that, and publishes a transfer for its fee.
id: reference
retry: { attempts: 4, delays: [100ms, 300ms] }
source:
  fields:
    reference: text
    payer: integer
    payee: integer
    amount: decimal
    attemptsNeeded: integer
    fee: json
steps:
  - name: debit
    update: accounts
    match: { id: payer }
    set: { balance: $target.balance - amount }
  - name: hold
    insert: holds
    set: { reference: reference }
    on:
      success: { transaction: commit }
  - name: credit
    description: A step that may wait makes the commit before it a transaction of its own, which a fault can follow.
    retry: { attempts: 2, delays: [100ms] }
    when: IF($message.attempt < attemptsNeeded, ENDJOB('retry', 'Not yet'), TRUE)
    update: accounts
    match: { id: payee }
    set: { balance: $target.balance + amount }
  - name: record
    insert: movements
    set: { reference: reference, amount: amount }
  - name: chargeFee
    publish: transfer
    body: { reference: fee.reference, payer: fee.payer, payee: fee.payee, amount: fee.amount }
