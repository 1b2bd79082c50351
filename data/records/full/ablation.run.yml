date: '2027-01-03'
seconds: 567
parameters: profile = full
