anchors:
  - &intent {
      id: pi_1,
      object: payment_intent,
      amount: 4990,
      currency: eur,
      client_secret: pi_1_secret_x,
      metadata: { order_no: A-1001 },
      last_payment_error: null,
    }
  - &created {
      id: evt_1,
      type: payment_intent.created,
      created: 1798761600,
      data: { object: { <<: *intent, status: requires_payment_method } },
    }
  - &processing {
      id: evt_2,
      type: payment_intent.processing,
      created: 1798761605,
      data: { object: { <<: *intent, status: processing } },
    }
  - &succeeded {
      id: evt_3,
      type: payment_intent.succeeded,
      created: 1798761605,
      data: { object: { <<: *intent, status: succeeded } },
    }
  - &charge { id: ch_1, object: charge, amount: 4990, payment_intent: pi_1 }

tests:
  - name: a payment's events may come backwards, and twice
    when:
      - { send: payments, body: *succeeded, type: payment.changed }
      - { send: payments, body: *processing }
      - { send: payments, body: *created }
      - { send: payments, body: *succeeded, status: duplicate }
    expect:
      rows:
        payments:
          - {
              id: pi_1,
              order_no: A-1001,
              minor_units: 4990,
              currency: EUR,
              status: succeeded,
              changed_at: 2027-01-01T00:00:05Z,
            }

  - name: a declined payment keeps its reason when an older event comes late
    when:
      - send: payments
        body:
          id: evt_4
          type: payment_intent.payment_failed
          created: 1798761609
          data:
            object:
              { <<: *intent, status: requires_payment_method, last_payment_error: { decline_code: insufficient_funds } }
      - { send: payments, body: *processing }
    expect:
      rows:
        payments: [{ status: requires_payment_method, decline_code: insufficient_funds }]

  - name: refunds wait for their payment, and the greater total stands
    when:
      - send: payments
        body:
          {
            id: evt_6,
            type: charge.refunded,
            created: 1798761800,
            data: { object: { <<: *charge, amount_refunded: 1500 } },
          }
        status: [retry, success]
        reason: Payment pi_1 has not arrived yet
      - send: payments
        body:
          {
            id: evt_5,
            type: charge.refunded,
            created: 1798761700,
            data: { object: { <<: *charge, amount_refunded: 500 } },
          }
      - { send: payments, body: *succeeded }
    expect:
      rows:
        payments: [{ status: succeeded, refunded_minor_units: 1500 }]

  - name: other kinds of payment event are dropped, but a body that is cut short is kept
    when:
      - { send: payments, body: { id: evt_7, type: payout.paid, data: { object: { id: po_1 } } }, status: ignored }
      - { send: payments, text: '{"id": "evt_8", "type": "payment_intent.succ', status: failed, reason: not valid JSON }
      - { send: payments, text: "", status: ignored }
    expect:
      rows: { payments: [] }
