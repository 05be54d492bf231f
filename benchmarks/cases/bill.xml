<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"
         xmlns:a="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
         xmlns:b="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
  <b:CustomizationID>urn:cen.eu:en16931:2017</b:CustomizationID>
  <b:ID>R-{n}</b:ID>
  <b:IssueDate>{today}</b:IssueDate>
  <b:InvoiceTypeCode>380</b:InvoiceTypeCode>
  <b:DocumentCurrencyCode>GBP</b:DocumentCurrencyCode>
  <a:AccountingSupplierParty><a:Party><a:PartyLegalEntity><b:RegistrationName>Acme Ltd</b:RegistrationName></a:PartyLegalEntity></a:Party></a:AccountingSupplierParty>
  <a:AccountingCustomerParty><a:Party><a:PartyLegalEntity><b:RegistrationName>{slug}</b:RegistrationName></a:PartyLegalEntity></a:Party></a:AccountingCustomerParty>
  <a:TaxTotal>
    <b:TaxAmount currencyID="GBP">20.00</b:TaxAmount>
    <a:TaxSubtotal>
      <b:TaxableAmount currencyID="GBP">100.00</b:TaxableAmount>
      <b:TaxAmount currencyID="GBP">20.00</b:TaxAmount>
      <a:TaxCategory><b:ID>S</b:ID><b:Percent>20</b:Percent></a:TaxCategory>
    </a:TaxSubtotal>
  </a:TaxTotal>
  <a:LegalMonetaryTotal>
    <b:LineExtensionAmount currencyID="GBP">100.00</b:LineExtensionAmount>
    <b:TaxExclusiveAmount currencyID="GBP">100.00</b:TaxExclusiveAmount>
    <b:TaxInclusiveAmount currencyID="GBP">120.00</b:TaxInclusiveAmount>
    <b:PayableAmount currencyID="GBP">120.00</b:PayableAmount>
  </a:LegalMonetaryTotal>
  <a:InvoiceLine>
    <b:ID>1</b:ID>
    <b:InvoicedQuantity unitCode="C62">1</b:InvoicedQuantity>
    <b:LineExtensionAmount currencyID="GBP">100.00</b:LineExtensionAmount>
    <a:Item><b:Name>Work</b:Name><a:ClassifiedTaxCategory><b:ID>S</b:ID><b:Percent>20</b:Percent></a:ClassifiedTaxCategory></a:Item>
    <a:Price><b:PriceAmount currencyID="GBP">100.00</b:PriceAmount></a:Price>
  </a:InvoiceLine>
</Invoice>
