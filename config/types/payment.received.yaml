type: payment.received
description: Books a payment in euros, and announces the order once it is paid in full.
id: reference

source:
  fields:
    reference: { type: text, required: true }
    orderNo: { type: text, required: true }
    amount: { type: decimal, required: true }
    currency: { type: text, default: EUR }

variables:
  euros: ROUND(amount * $findRate.euros, 2)

steps:
  # A missing rate is for the shop to mend. Payments wait in their queue until it has.
  - name: findRate
    seek: exchange_rates
    match: { currency: UPPER(currency) }
    on:
      zero: { endJob: disable, log: "There is no exchange rate for {currency}" }

  - name: creditOrder
    update: orders
    match: { order_no: orderNo }
    set: { paid: $target.paid + $$euros }
    on:
      zero: { endJob: retry, log: "Order {orderNo} has not arrived yet" }

  - name: addPayment
    insert: payments
    set:
      reference: reference
      order_id: $creditOrder.id
      amount: amount
      currency: UPPER(currency)
      euros: $$euros

  - name: announce
    when: $creditOrder.paid >= $creditOrder.total
    publish: order.paid
    body: { orderNo: orderNo }
