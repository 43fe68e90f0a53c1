type: refund.issued
description: Refunds für Bestellungen
id: reference
key: account.code
retention: 30d
retry: { attempts: 4, delays: [2s, 1m] }
loops: { max: 3 }
bind: [{ exchange: shop, routingKey: "refund.*" }]
source:
  csv: { delimiter: ";", decimal: "," }
  fields:
    reference: { type: text, required: true }
    issued: { type: date, format: DD.MM.YYYY, default: "31.01.2027" }
    account: { fields: { code: text } }
    items: { list: { fields: { sku: text, amount: decimal } } }
variables:
  total: SUM(items.amount)
steps:
  - &find
    name: find
    seek: shop.accounts
    match: { code: account.code, closed: { isNull: true }, rank: { gte: 1.5 } }
    orderBy: [opened desc]
    on:
      zero: { endJob: retry, log: "No account {account.code}" }
  - { <<: *find, name: again, when: "IF($$total > 0, TRUE, GOTOSTEP('tell'))" }
  - name: each
    forEach: items
    as: item
    steps:
      - name: save
        upsert: refunds
        match: { sku: item.sku }
        set: { amount: item.amount, tags: { value: [a, 1] } }
        onlyIf: $target.amount < item.amount
        on:
          failure: { then: nextItem, log: false }
  - name: credit
    sql: |
      update accounts set balance = balance + :total -- in euros
      where id = :id
    params: { total: $$total, id: $find.id }
  - name: tell
    publish: refund.booked
    queue: audit
    body: { reference: reference }
