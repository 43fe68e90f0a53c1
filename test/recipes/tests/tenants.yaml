given:
  units: [{ name: box, pieces: 12 }]
tests:
  - name: each shop keeps its own count
    when:
      - { send: stock.counted, body: { shop: north, sku: A, unit: box, counted: 1 } }
      - { send: stock.counted, body: { shop: south, sku: A, unit: box, counted: 2 } }
    expect:
      rows:
        shop_north.stock: [{ sku: A, pieces: 12 }]
        shop_south.stock: [{ sku: A, pieces: 24 }]

  - name: a message for a shop with no schema waits for it
    when:
      - { send: stock.counted, body: { shop: east, sku: A, unit: box, counted: 1 }, status: [retry, success] }
      - sql: create schema shop_east create table stock (like shop_north.stock including all)
    expect:
      rows:
        shop_east.stock: [{ sku: A, pieces: 12 }]

  - name: a memo gets the tenant of its message
    when:
      - { send: memo.saved, body: { tenant: a, text: first } }
      - { send: memo.saved, body: { tenant: b, text: second } }
    expect:
      rows:
        memos: [{ tenant: a, text: first }, { tenant: b, text: second }]
