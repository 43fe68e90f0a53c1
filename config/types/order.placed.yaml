type: order.placed
description: Takes an order with its customer and its lines, whole or not at all.
id: orderNo

source:
  fields:
    orderNo: { type: text, required: true }
    placedAt: { type: timestamp, required: true }
    customer:
      required: true
      fields:
        email: { type: text, required: true, sensitive: true }
        name: text
    lines:
      required: true
      list:
        fields:
          sku: { type: text, required: true }
          quantity: { type: integer, default: 1 }

steps:
  - name: saveCustomer
    upsert: customers
    match: { email: LOWER(TRIM(customer.email)) }
    set:
      name: COALESCE(customer.name, $target.name)

  - name: addOrder
    insert: orders
    set: { order_no: orderNo, customer_id: $saveCustomer.id, placed_at: placedAt }

  - name: everyLine
    forEach: lines
    as: line
    index: position
    steps:
      # The catalogue travels on another queue, so an order can overtake its product.
      - name: lookUpProduct
        seek: products
        match: { sku: line.sku }
        on:
          zero: { endJob: retry, log: "Product {line.sku} is not in the catalogue yet" }

      - name: addLine
        insert: order_lines
        set:
          order_id: $addOrder.id
          position: position
          sku: line.sku
          quantity: line.quantity
          amount: line.quantity * $lookUpProduct.price

      - name: addToTotal
        update: orders
        match: { order_no: orderNo }
        set: { total: $target.total + $addLine.amount }
