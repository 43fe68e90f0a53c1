tests:
  - name: a German price list loads, but for the row with no price
    when:
      - { run: prices.import, file: ../samples/preise.csv, status: failed }
    expect:
      rows:
        prices:
          - {
              article_no: "00417",
              name: 'Kaffeemühle "Größe 2"; Edelstahl',
              euros: 1234.50,
              vat_percent: 19,
              valid_from: 2027-02-01,
              available: true,
            }
          - {
              article_no: "00418",
              name: Süßstoff – 1.200 Stück,
              euros: 3.90,
              vat_percent: 7,
              valid_from: 2027-04-03,
              available: false,
            }
          - { article_no: "00420", name: Theke, euros: 1250, vat_percent: 19, valid_from: 2027-02-01, available: true }
      errors: [{ row_number: 3, message: auf Anfrage }]

  - name: a corrected price takes the place of the rejected one
    when:
      - { run: prices.import, file: ../samples/preise.csv, status: failed }
      - { run: prices.import, file: ../samples/preise-korrigiert.csv }
    expect:
      rows:
        rowgate.rejected_rows: []
      queries:
        - { sql: select euros from prices where article_no = '00419', rows: [{ euros: 8900 }] }
