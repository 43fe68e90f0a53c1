tests:
  - name: each change of a client opens a version, even to NULL and within one message
    when:
      - send: client.seen
        body:
          - { clientNo: C-7, segment: retail, city: Porto, asOf: 2027-01-01 }
          - { clientNo: C-8, asOf: 2027-01-01 }
          - { clientNo: C-7, segment: retail, city: Porto, asOf: 2027-02-01 }
          - { clientNo: C-7, segment: retail, city: null, asOf: 2027-03-01 }
      - { send: client.seen, body: { clientNo: C-7, segment: retail, city: Porto, asOf: 2027-04-01 } }
    expect:
      rows:
        dim_client:
          - { client_no: C-7, city: Porto, valid_from: 2027-01-01, valid_to: 2027-03-01 }
          - { client_no: C-7, city: null, valid_from: 2027-03-01, valid_to: 2027-04-01 }
          - { client_no: C-7, city: Porto, valid_from: 2027-04-01, valid_to: null }
          - { client_no: C-8, city: null, valid_from: 2027-01-01, valid_to: null }

  - name: a late change of a client does not rewrite history
    when:
      - { send: client.seen, body: { clientNo: C-7, city: Porto, asOf: 2027-01-01 } }
      - { send: client.seen, body: { clientNo: C-7, city: Porto, asOf: 2027-03-01 } }
      - { send: client.seen, body: { clientNo: C-7, city: Porto, asOf: 2027-01-15 } }
      - send: client.seen
        body: { clientNo: C-7, city: Braga, asOf: 2027-02-01 }
        status: failed
        reason: already known up to 2027-03-01
    expect:
      rows:
        dim_client: [{ city: Porto, valid_to: null, seen_at: 2027-03-01 }]
