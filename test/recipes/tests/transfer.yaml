given:
  accounts:
    - { id: cash, currency: EUR, balance: 100.30 }
    - { id: rent, currency: EUR, balance: 900719925474099.10 }
    - { id: travel, currency: USD }

anchors:
  - &transfer { transferId: t-1, from: cash, to: rent, amount: "40.10", currency: EUR }

tests:
  - name: a transfer is booked once, and one that overdraws is declined
    when:
      - { send: transfer.requested, body: *transfer }
      - { send: transfer.requested, body: *transfer, status: duplicate }
      - { send: transfer.requested, body: { <<: *transfer, transferId: t-2, amount: 60.21 } }
    expect:
      rows:
        accounts: [{ id: cash, balance: 60.20 }, { id: rent, balance: 900719925474139.20 }, { id: travel, balance: 0 }]
        entries:
          - { transfer_id: t-1, account_id: cash, amount: -40.10, balance_after: 60.20 }
          - { transfer_id: t-1, account_id: rent, amount: 40.10, balance_after: 900719925474139.20 }
      published:
        - { queue: transfer.answers, body: { transferId: t-1, status: booked } }
        - { queue: transfer.answers, body: { transferId: t-2, status: declined } }

  - name: a transfer that makes no sense moves nothing
    when:
      - {
          send: transfer.requested,
          body: { <<: *transfer, to: travel },
          status: failed,
          reason: There is no EUR account travel,
        }
      - {
          send: transfer.requested,
          body: { <<: *transfer, transferId: t-2, from: nobody },
          status: failed,
          reason: nobody,
        }
      - {
          send: transfer.requested,
          body: { <<: *transfer, transferId: t-3, to: cash },
          status: failed,
          reason: twoAccounts,
        }
      - {
          send: transfer.requested,
          body: { <<: *transfer, transferId: t-4, amount: 0.005 },
          status: failed,
          reason: cents,
        }
      - {
          send: transfer.requested,
          body: { <<: *transfer, transferId: t-5, amount: -1 },
          status: failed,
          reason: cents,
        }
    expect:
      rows:
        accounts: [{ id: cash, balance: 100.30 }, { id: rent, balance: 900719925474099.10 }, { id: travel, balance: 0 }]
        entries: []
      published: []
