type: transfer
description: Reads a balance before it writes it, and opens an invoice that has no unique index.
id: reference
retry: { attempts: 4, delays: [100ms, 300ms] }
source:
  fields:
    reference: text
    payer: integer
    payee: integer
    amount: decimal
    attemptsNeeded: integer
    invoice: integer
steps:
  - name: findPayer
    when: IF($message.attempt < attemptsNeeded, ENDJOB('retry', 'Not yet'), TRUE)
    seek: accounts
    match: { id: payer }
  - name: debit
    update: accounts
    match: { id: payer }
    set: { balance: $findPayer.balance - amount }
  - name: credit
    update: accounts
    match: { id: payee }
    set: { balance: $target.balance + amount }
    on:
      zero: { log: No such payee }
  - name: record
    insert: movements
    set: { reference: reference, amount: amount }
  - name: payInvoice
    when: NOT ISNULL(invoice)
    upsert: invoices
    match: { number: invoice }
    set:
      paid: COALESCE($target.paid, 0) + amount
