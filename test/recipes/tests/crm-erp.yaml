given:
  crm.contacts: [{ id: 7, email: shop@mill.example }]

replies:
  tax:
    - { path: /rates/DE, body: { rate: 0.19 } }
    - { status: 404 }

anchors:
  - &order { orderNo: A-1001, email: Shop@Mill.example, country: DE, net: "70.10" }

tests:
  - name: an order is stored with its tax and the ERP is told, though both services fail at first
    replies:
      tax: [{ status: 503, times: 1 }]
      erp: [{ status: 500, times: 1 }]
    when:
      - { send: order.received, body: *order }
      - { send: order.received, body: *order, status: duplicate }
    expect:
      rows:
        sales_orders: [{ order_no: A-1001, contact_id: 7, tax: 13.32 }]
      published: [{ type: order.accepted, connection: erp, id: A-1001 }]
      calls:
        - { connection: tax, method: GET, path: /rates/DE }
        - { connection: tax, method: GET, path: /rates/DE }
        - { connection: erp, path: /orders, body: { orderNo: A-1001, contactId: 7, gross: 83.42 } }
        - { connection: erp, path: /orders }

  - name: the ERP hears of no order that has no tax rate or no customer
    when:
      - { send: order.received, body: { <<: *order, country: XX }, status: failed, reason: no tax rate for XX }
      - { send: order.received, body: { <<: *order, orderNo: A-1002, email: new@mill.example }, status: retry }
    expect:
      rows: { sales_orders: [] }
      calls: [{ connection: tax, path: /rates/XX }]
