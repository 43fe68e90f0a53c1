given:
  stock: [{ sku: BEANS, available: 1 }, { sku: FILTER, available: 10 }, { sku: MUG, available: 5 }]
  orders: [{ order_no: A-1, version: 2 }, { order_no: A-2, version: 1 }]
  order_lines: &lines
    - { order_no: A-1, sku: BEANS, quantity: 2 }
    - { order_no: A-1, sku: FILTER, quantity: 4 }
    - { order_no: A-2, sku: FILTER, quantity: 1 }

anchors:
  - &unchanged
    rows:
      stock: [{ sku: BEANS, available: 1 }, { sku: FILTER, available: 10 }, { sku: MUG, available: 5 }]
      orders: [{ order_no: A-1, version: 2 }, { order_no: A-2, version: 1 }]
      order_lines: *lines

tests:
  - name: an order's lines are changed, added and dropped, and the stock follows
    when:
      - send: order.saved
        body:
          {
            orderNo: A-1,
            version: 3,
            lines: [{ sku: MUG, quantity: 4 }, { sku: BEANS, quantity: 3 }, { sku: MUG, quantity: 2 }],
          }
    expect:
      rows:
        stock: [{ sku: BEANS, available: 0 }, { sku: FILTER, available: 14 }, { sku: MUG, available: 3 }]
        order_lines:
          - { order_no: A-1, sku: BEANS, quantity: 3 }
          - { order_no: A-1, sku: MUG, quantity: 2 }
          - { order_no: A-2, sku: FILTER, quantity: 1 }

  - name: an order with an empty list gives back all its stock, which a new order can take
    when:
      - { send: order.saved, body: { orderNo: A-1, version: 3, lines: [] } }
      - { send: order.saved, body: { orderNo: A-3, version: 1, lines: [{ sku: BEANS, quantity: 3 }] } }
    expect:
      rows:
        stock: [{ sku: BEANS, available: 0 }, { sku: FILTER, available: 14 }, { sku: MUG, available: 5 }]
        order_lines: [{ order_no: A-2 }, { order_no: A-3 }]

  - name: an order that cannot be served, or is old, changes nothing
    when:
      - send: order.saved
        body: { orderNo: A-1, version: 3, lines: [{ sku: MUG, quantity: 1 }, { sku: BEANS, quantity: 4 }] }
        status: failed
        reason: BEANS is short of stock
      - send: order.saved
        body: { orderNo: A-1, version: 3, lines: [{ sku: TEA, quantity: 1 }] }
        status: failed
        reason: TEA is not in the catalogue
      - { send: order.saved, body: { orderNo: A-1, version: 3, lines: [{ sku: MUG, quantity: -1 }] }, status: failed }
      - { send: order.saved, body: { orderNo: A-1, version: 3 }, status: failed, reason: '"lines" is required' }
      - { send: order.saved, body: { orderNo: A-1, version: 1, lines: [] } }
    expect: *unchanged
