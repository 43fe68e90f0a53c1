tests:
  - name: an invoice is stored with its lines, once
    when:
      - { send: invoice.received, file: ../samples/invoice.xml }
      - { send: invoice.received, file: ../samples/invoice.xml, status: duplicate }
    expect:
      rows:
        invoices:
          - supplier_id: "0088:0012345000010"
            supplier_name: Müller & Söhne
            number: 2027-0042
            due_on: 2027-02-14
            payable: 76.96
            note: Thank you. 2% off if paid in < 10 days.
        invoice_lines:
          - { position: 1, item: House blend, quantity: 2.5, unit: KGM, net: 62.25, vat_percent: 7 }
          - { position: 2, item: Paper filters, quantity: 2, unit: C62, net: 8.70, vat_percent: 19 }

  - name: an invoice with other prefixes and one line is read, and refused for its total
    when:
      - send: invoice.received
        text: |
          <u:Invoice xmlns:u="urn:invoice" xmlns:a="urn:aggregate" xmlns="urn:basic">
            <ID>7</ID><IssueDate>2027-01-15+01:00</IssueDate><DocumentCurrencyCode>EUR</DocumentCurrencyCode>
            <a:AccountingSupplierParty><a:Party><EndpointID schemeID="0088">1</EndpointID></a:Party></a:AccountingSupplierParty>
            <a:LegalMonetaryTotal><LineExtensionAmount>10.01</LineExtensionAmount><PayableAmount>10.01</PayableAmount></a:LegalMonetaryTotal>
            <a:InvoiceLine><LineExtensionAmount currencyID="EUR"> 10.00 </LineExtensionAmount></a:InvoiceLine>
          </u:Invoice>
        status: failed
        reason: The lines add up to 10, but the invoice says 10.01
    expect:
      rows: { invoices: [] }
