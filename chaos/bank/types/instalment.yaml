type: instalment
description: Ordered by contract. Each one records which came before it.
id: reference
key: contract
retry: { attempts: 4, delays: [100ms, 300ms] }
source:
  fields:
    reference: text
    payer: integer
    payee: integer
    amount: decimal
    attemptsNeeded: integer
    contract: integer
steps:
  - name: findContract
    when: IF($message.attempt < attemptsNeeded, ENDJOB('retry', 'Not yet'), TRUE)
    seek: contracts
    match: { id: contract }
  - name: advance
    update: contracts
    match: { id: contract }
    set: { last_reference: reference }
  - name: debit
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
    insert: movements
    set: { reference: reference, amount: amount, previous: $findContract.last_reference }
