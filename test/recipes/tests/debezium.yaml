anchors:
  - &schema { type: struct, name: shop.public.customers.Envelope, optional: false, fields: [] }
  - &source {
      version: 3.0.0.Final,
      connector: postgresql,
      name: shop,
      db: shop,
      schema: public,
      table: customers,
      txId: 771,
      ts_us: 1798761600123456,
    }
  - &row
    id: 9007199254740993
    name: Mill & Co
    email: shop@mill.example
    phone: null
    street: 1 Quay Road
    city: Leeds
    country: GB
    is_active: true
    tags: [trade, "north, east"]
    scores: [1, 2]
    preferences: '{"paper": false}'
    notes: Ring twice
    credit_limit: AKtUqYzrHwrS
    born_on: -1
    created_at: 1798761600123456
    updated_at: "2027-01-01T00:00:00.654321Z"
    not_in_the_copy: 1
  - &create { schema: *schema, payload: { op: c, before: null, after: *row, source: { <<: *source, lsn: 100 } } }
  - &update
    schema: *schema
    payload:
      op: u
      before: null
      after:
        {
          <<: *row,
          city: York,
          email: null,
          credit_limit: z8c=,
          tags: [__debezium_unavailable_value],
          scores:
            [
              95,
              95,
              100,
              101,
              98,
              101,
              122,
              105,
              117,
              109,
              95,
              117,
              110,
              97,
              118,
              97,
              105,
              108,
              97,
              98,
              108,
              101,
              95,
              118,
              97,
              108,
              117,
              101,
            ],
          notes: __debezium_unavailable_value,
          preferences: __debezium_unavailable_value,
        }
      source: { <<: *source, lsn: 200 }
  - &delete
    schema: *schema
    payload:
      { op: d, before: { id: 9007199254740993, name: "", city: null }, after: null, source: { <<: *source, lsn: 300 } }

tests:
  - name: a captured row keeps every digit and microsecond
    when:
      - { send: customer.captured, body: *create }
    expect:
      rows:
        customers_copy:
          - id: 9007199254740993
            name: Mill & Co
            is_active: true
            tags: [trade, "north, east"]
            preferences: { paper: false }
            credit_limit: 123456789012345678.90
            born_on: 1969-12-31
            created_at: 2027-01-01T00:00:00.123456
            updated_at: 2027-01-01T00:00:00.654321Z

  - name: a captured update keeps the large values that it left out, and an old event does not undo it
    when:
      - { send: customer.captured, body: *create }
      - { send: customer.captured, body: *update }
      - { send: customer.captured, body: *create }
    expect:
      rows:
        customers_copy:
          - city: York
            email: null
            credit_limit: -123.45
            notes: Ring twice
            preferences: { paper: false }
            tags: [trade, "north, east"]
            scores: [1, 2]

  - name: a captured delete outlasts its tombstone and an old update
    when:
      - { send: customer.captured, body: *create }
      - { send: customer.captured, body: *delete }
      - { send: customer.captured, text: "" }
      - { send: customer.captured, text: "null" }
      - { send: customer.captured, body: { schema: null, payload: null } }
      - { send: customer.captured, body: *update }
    expect:
      rows:
        customers_copy: [{ deleted: true, city: Leeds, source_lsn: 300 }]

  - name: a change that began before the snapshot and committed after it applies
    when:
      - send: customer.captured
        body: { payload: { op: r, after: *row, source: { <<: *source, snapshot: "true", lsn: 250 } } }
      - { send: customer.captured, body: *update }
    expect:
      rows:
        customers_copy: [{ city: York }]

  - name: a truncation stops the copy
    when:
      - {
          send: customer.captured,
          body: { payload: { op: t, source: { <<: *source, lsn: 50 } } },
          status: disable,
          reason: truncated,
        }
      - { send: customer.captured, body: *create, status: waiting }
