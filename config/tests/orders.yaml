given:
  products:
    - { sku: BEANS-1KG, name: House blend, price: 24.90, changed_at: 2026-11-02T08:00:00Z }
    - { sku: FILTER-100, name: Paper filters, price: 4.35, changed_at: 2026-11-02T08:00:00Z }

anchors:
  order: &order
    orderNo: A-1002
    placedAt: 2026-11-03T10:00:00Z
    customer: { email: orders@corner-cafe.example }

tests:
  - name: an order is stored with its customer, its lines and its total
    when:
      - { send: order.placed, file: ../samples/order.json }
    expect:
      rows:
        customers:
          - { email: orders@corner-cafe.example, name: Corner Café }
        orders:
          - { order_no: A-1001, total: 83.40, placed_at: 2026-11-03T08:12:00Z }
        order_lines:
          - { position: 1, sku: BEANS-1KG, amount: 74.70 }
          - { position: 2, sku: FILTER-100, amount: 8.70 }

  - name: a second copy of an order changes nothing
    when:
      - { send: order.placed, file: ../samples/order.json }
      - { send: order.placed, file: ../samples/order.json, status: duplicate }
    expect:
      rows:
        orders: [{ total: 83.40 }]

  - name: an order that overtakes its product waits for it
    when:
      - send: order.placed
        body: { <<: *order, lines: [{ sku: KETTLE }] }
        status: [retry, success]
        reason: KETTLE is not in the catalogue
      - send: product.updated
        body: { sku: KETTLE, name: Gooseneck kettle, price: 59, changedAt: 2026-11-03T09:00:00Z }
    expect:
      rows:
        orders: [{ order_no: A-1002, total: 59 }]

  - name: one bad line leaves nothing of the order
    when:
      - send: order.placed
        body: { <<: *order, lines: [{ sku: BEANS-1KG }, { sku: FILTER-100, quantity: 0 }] }
        status: failed
    expect:
      rows: { customers: [], orders: [], order_lines: [] }
      errors:
        - { step: addLine, code: "23514", message: quantity_is_positive }

  - name: an update of a product that comes after a newer one changes nothing
    when:
      - send: product.updated
        body: { sku: BEANS-1KG, name: House blend, price: 19.90, changedAt: 2026-10-01T08:00:00Z }
    expect:
      queries:
        - sql: select price from products where sku = 'BEANS-1KG'
          rows: [{ price: 24.90 }]
