type: product.updated
description: Keeps the catalogue current. An update that arrives after a newer one changes nothing.

source:
  fields:
    sku: { type: text, required: true }
    name: { type: text, required: true }
    price: { type: decimal, required: true }
    changedAt: { type: timestamp, required: true }

steps:
  - name: saveProduct
    upsert: products
    match: { sku: sku }
    set: { name: name, price: price, changed_at: changedAt }
    onlyIf: changedAt > $target.changed_at
