given:
  customers:
    - { id: 1, email: orders@corner-cafe.example }
  orders:
    - { order_no: A-1001, customer_id: 1, placed_at: 2026-11-03T08:12:00Z, total: 83.40 }

tests:
  - name: an order is shipped once it is paid in full
    when:
      - { send: payment.received, body: { reference: PAY-1, orderNo: A-1001, amount: 50 } }
      - { send: payment.received, body: { reference: PAY-2, orderNo: A-1001, amount: 33.40 } }
    expect:
      rows:
        orders: [{ paid: 83.40 }]
        shipments: [{ order_no: A-1001, requested_on: { isNull: false } }]
      published:
        - { type: order.paid, body: { orderNo: A-1001 } }

  - name: payments wait while an exchange rate is missing
    when:
      - send: payment.received
        body: { reference: PAY-1, orderNo: A-1001, amount: 10, currency: GBP }
        status: [disable, success]
      - send: payment.received
        body: { reference: PAY-2, orderNo: A-1001, amount: 5 }
      - sql: insert into exchange_rates values ('GBP', 1.15)
      - enable: payment.received
    expect:
      rows:
        payments:
          - { reference: PAY-1, euros: 11.50 }
          - { reference: PAY-2, euros: 5 }
      published: []

  - name: a payment for an order that never comes is a dead letter
    when:
      - send: payment.received
        body: { reference: PAY-1, orderNo: B-7, amount: 5 }
        status: failed
        reason: Gave up after 12 attempts
    expect:
      rows:
        payments: []
        rowgate.dead_letters: [{ message_id: PAY-1 }]
